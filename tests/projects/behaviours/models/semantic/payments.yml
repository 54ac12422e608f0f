models:
  - name: payments
    description: What customers paid.
    semantic_model: {name: payment_facts, config: {meta: {team: finance}}}
    agg_time_dimension: paid_on
    columns:
      - {name: id, entity: {type: primary, name: payment}}
      - {name: customer_id, entity: foreign, description: Who paid.}
      - {name: channel, dimension: categorical, config: {meta: {pii: false}}}
      - {name: paid_on, granularity: day, dimension: {type: time, label: Day}}
    derived_semantics:
      dimensions: [{name: is_large, type: categorical, expr: amount > 100}]
      entities: [{name: payer, type: foreign, expr: customer_id + 0}]
    metrics:
      - {name: paid, type: simple, agg: sum, expr: amount, filter: "{{ Dimension('payment__channel') }} = 'web'"}
      - {name: payment_count, type: simple, agg: count, expr: 1, hidden: true, label: Payments}
      - {name: paid_average, type: ratio, numerator: paid, denominator: {name: payment_count}}
      - {name: paid_in_a_week, type: cumulative, input_metric: paid, window: 7 days}

metrics:
  - {name: paid_twice, type: derived, expr: paid * 2, input_metrics: [paid]}
  - name: repeat_rate
    type: conversion
    entity: customer_id
    calculation: conversion_rate
    base_metric: payment_count
    conversion_metric: payment_count
    window: 30 days
