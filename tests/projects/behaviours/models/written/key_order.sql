{#- dbt's nodes gain these as its run goes on. -#}
{% set passing = ['compiled', 'compiled_code', 'extra_ctes', 'extra_ctes_injected', '_event_status'] %}
select 1 as id
-- {{ model | reject('in', passing) | join(' ') }}
{% if execute %}
{% for name in ['model.behaviours.calendar', 'seed.behaviours.raw_orders', 'snapshot.behaviours.order_history'] %}
-- {{ graph.nodes[name] | reject('in', passing) | join(' ') }}
{% endfor %}
{% for section, members in graph.items() %}
-- {{ section }}: {{ members.values() | list | last | default({}) | reject('in', passing) | join(' ') }}
{% endfor %}
{% endif %}
