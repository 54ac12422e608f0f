{# Hooks, and the steps that follow the rows, for materializations that a project defines. #}

{% macro run_statements(texts) %}
  {% for text in texts %}{% call statement() %}{{ text }}{% endcall %}{% endfor %}
  {{ return('') }}
{% endmacro %}

{% macro run_hooks(hooks, inside_transaction=true) %}
  {% for hook in hooks if hook.get('transaction', true) == inside_transaction %}
    {% if not inside_transaction %}{% do adapter.commit() %}{% endif %}
    {% set text = render(hook['sql']) | trim %}
    {% if text %}{% call statement(auto_begin=inside_transaction) %}{{ text }}{% endcall %}{% endif %}
  {% endfor %}
{% endmacro %}

{% macro make_hook_config(sql, inside_transaction) %}
  {{ return(tojson({'sql': sql, 'transaction': inside_transaction})) }}
{% endmacro %}

{% macro before_begin(sql) %}{{ return(make_hook_config(sql, false)) }}{% endmacro %}
{% macro in_transaction(sql) %}{{ return(make_hook_config(sql, true)) }}{% endmacro %}
{% macro after_commit(sql) %}{{ return(make_hook_config(sql, false)) }}{% endmacro %}

{% macro create_indexes(relation) %}
  {{ return(adapter.dispatch('create_indexes', 'dbt')(relation)) }}
{% endmacro %}
{% macro default__create_indexes(relation) %}
  {% for index in config.get('indexes') or [] %}
    {% do run_statements([get_create_index_sql(relation, index)] | select) %}
  {% endfor %}
{% endmacro %}

{% macro get_create_index_sql(relation, index_dict) %}
  {{ return(adapter.dispatch('get_create_index_sql', 'dbt')(relation, index_dict)) }}
{% endmacro %}
{% macro default__get_create_index_sql(relation, index_dict) %}
  {{ return(statements.create_index(relation, index_dict)) }}
{% endmacro %}

{% macro should_revoke(existing_relation, full_refresh_mode=true) %}
  {{ return(true if existing_relation and (not full_refresh_mode or statements.inherits_grants()) else false) }}
{% endmacro %}

{% macro apply_grants(relation, grant_config, should_revoke=true) %}
  {{ return(adapter.dispatch('apply_grants', 'dbt')(relation, grant_config, should_revoke)) }}
{% endmacro %}
{% macro default__apply_grants(relation, grant_config, should_revoke=true) %}
  {{ return(run_statements(statements.grants(relation, grant_config, should_revoke))) }}
{% endmacro %}

{% macro persist_docs(relation, model, for_relation=true, for_columns=true) %}
  {{ return(adapter.dispatch('persist_docs', 'dbt')(relation, model, for_relation, for_columns)) }}
{% endmacro %}
{% macro default__persist_docs(relation, model, for_relation=true, for_columns=true) %}
  {{ return(run_statements(statements.comments(relation, for_relation, for_columns))) }}
{% endmacro %}

{% macro optimize(relation) %}
  {{ return(adapter.dispatch('optimize', 'dbt')(relation)) }}
{% endmacro %}
{% macro default__optimize(relation) %}
  {{ return(run_statements(statements.optimize(relation))) }}
{% endmacro %}
