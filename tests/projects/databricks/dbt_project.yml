name: lakehouse
profile: lakehouse
flags:
  send_anonymous_usage_stats: false
