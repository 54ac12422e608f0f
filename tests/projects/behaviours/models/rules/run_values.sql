select '{{ invocation_id }}' as run_id, '{{ run_started_at.strftime("%Y%m%d%H%M%S") }}' as run_time
