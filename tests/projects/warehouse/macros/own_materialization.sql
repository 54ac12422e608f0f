{% materialization newest_two, default %}
  {% set target = this.incorporate(type='table') %}
  {% set staging = make_intermediate_relation(target) %}
  {{ run_hooks(pre_hooks) }}
  {% call statement('main') %}{{ create_table_as(false, staging, sql ~ ' order by id desc limit 2') }}{% endcall %}
  {{ drop_relation_if_exists(load_cached_relation(this)) }}
  {% do adapter.rename_relation(staging, target) %}
  {% do persist_docs(target, model) %}
  {{ run_hooks(post_hooks) }}
  {% do adapter.commit() %}
  {{ return({'relations': [target]}) }}
{% endmaterialization %}
