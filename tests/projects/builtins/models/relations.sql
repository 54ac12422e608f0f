{% set r = api.Relation.create('d', 's', 'i"x', type='table') %}
{{ r }} {{ [r] }} {{ r.include(database=false) }} {{ r.quote(identifier=false, database=true) }} {{ r.without_identifier() }}
{{ r.incorporate(path={'identifier': 'other'}, type='view').is_view }} {{ r.replace_path(schema='z') }} {{ r.render() }}
{{ r.information_schema('tables') }} {{ r.information_schema() }} {{ r.name }} {{ r.table }} {{ r['schema'] }} {{ r.type }}
{{ r.path.identifier }} {{ r.quote_policy.database }} {{ r.get('metadata').type }} {{ r.get('absent', 1) }} {{ r.is_table }} {{ r.is_cte }}
{{ r is mapping }} {{ r is string }} {{ r == api.Relation.create('d', 's', 'i"x', type='table') }} {{ r == r.include(schema=false) }}
{{ r.matches(schema='s') }} {{ r.matches(identifier='no') }} {{ r.can_be_renamed }} {{ api.Relation.add_ephemeral_prefix('a') }}
{{ api.Relation.create(identifier='t', limit=0) }} {{ api.Relation.create(schema='s', identifier='t', quote_policy={'schema': false}) }}
{{ adapter.type() }} {{ adapter.quote('a b') }} {{ adapter.quote_as_configured('a', 'database') }} {{ adapter.quote_as_configured('a', 'schema') }}
{% for c in [api.Column('a', 'varchar', 9), api.Column('b', 'numeric', none, 12, 2), api.Column.create('c', 'string'),
             api.Column.from_description('d', 'decimal(4,1)'), api.Column('e', 'double precision'), api.Column('f', 'int8')] %}
{{ c.name }} {{ c.quoted }} {{ c.dtype }} {{ c.data_type }} {{ c.is_string() }} {{ c.is_number() }} {{ c.is_float() }} {{ c.is_integer() }} {{ c.literal(1) }}
{% endfor %}
{{ api.Column.string_type(3) }} {{ api.Column.translate_type('String') }}
{% for key in ['database', 'schema', 'type', 'path', 'host', 'port', 'user', 'dbname', 'role', 'retries', 'external_root', 'settings', 'password'] %}
{{ key }}={{ target.get(key, 'absent') }}
{% endfor %}
