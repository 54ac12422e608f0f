{# The config is fixed by parsing, so it records what parsing saw. #}
{% set absorbed = '' if execute else no_such_name.anything(1).more %}
{{ config(meta={
    'execute': execute,
    'ref': ref('customers').identifier,
    'config': config.get('nothing', 'a default'),
    'var': none if execute else var('never_set'),
    'graph': graph | length if not execute else 0,
}) }}
select
    {{ execute }} as executing,
    '{{ ref("customers").identifier }}' as target_name,
    '{{ config.get("nothing", "a default") }}' as setting,
    '{{ model.name }} {{ project_name }} {{ flags.WHICH in ("compile", "run", "build", "rpc") }}' as names,
    {{ graph.nodes.values() | selectattr('resource_type', 'eq', 'seed') | list | length if execute else 0 }} as seeds
