{# Hooks, and the steps that follow the rows, for materializations that a project defines. #}

{% macro run_statements(texts) %}
  {% for text in texts if text and text | trim %}{% call statement() %}{{ text }}{% endcall %}{% endfor %}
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
    {% do run_statements([get_create_index_sql(relation, index)]) %}
  {% endfor %}
{% endmacro %}

{% macro get_create_index_sql(relation, index_dict) %}
  {{ return(adapter.dispatch('get_create_index_sql', 'dbt')(relation, index_dict)) }}
{% endmacro %}
{% macro default__get_create_index_sql(relation, index_dict) %}
  {{ return(statements.create_index(relation, index_dict)) }}
{% endmacro %}

{% macro copy_grants() %}
  {{ return(adapter.dispatch('copy_grants', 'dbt')()) }}
{% endmacro %}
{% macro default__copy_grants() %}
  {{ return(statements.inherits_grants()) }}
{% endmacro %}

{% macro should_revoke(existing_relation, full_refresh_mode=true) %}
  {{ return(true if existing_relation and (not full_refresh_mode or copy_grants()) else false) }}
{% endmacro %}

{% macro apply_grants(relation, grant_config, should_revoke=true) %}
  {{ return(adapter.dispatch('apply_grants', 'dbt')(relation, grant_config, should_revoke)) }}
{% endmacro %}
{% macro default__apply_grants(relation, grant_config, should_revoke=true) %}
  {% set to_revoke, to_grant = statements.grant_differences(relation, grant_config, should_revoke) %}
  {% set texts = get_dcl_statement_list(relation, to_revoke, get_revoke_sql) %}
  {% set texts = texts + get_dcl_statement_list(relation, to_grant, get_grant_sql) %}
  {% if texts %}{% do call_dcl_statements(texts) %}{% endif %}
  {{ return('') }}
{% endmacro %}

{% macro get_dcl_statement_list(relation, grant_config, get_dcl_macro) %}
  {{ return(adapter.dispatch('get_dcl_statement_list', 'dbt')(relation, grant_config, get_dcl_macro)) }}
{% endmacro %}
{% macro default__get_dcl_statement_list(relation, grant_config, get_dcl_macro) %}
  {% set texts = [] %}
  {% for privilege, grantees in grant_config.items() if grantees %}
    {% for group in grantees | batch(grantees | length if support_multiple_grantees_per_dcl_statement() else 1) %}
      {% do texts.append(get_dcl_macro(relation, privilege, group)) %}
    {% endfor %}
  {% endfor %}
  {{ return(texts) }}
{% endmacro %}

{% macro call_dcl_statements(dcl_statement_list) %}
  {{ return(adapter.dispatch('call_dcl_statements', 'dbt')(dcl_statement_list)) }}
{% endmacro %}
{% macro default__call_dcl_statements(dcl_statement_list) %}
  {{ return(run_statements(dcl_statement_list)) }}
{% endmacro %}

{% macro support_multiple_grantees_per_dcl_statement() %}
  {{ return(adapter.dispatch('support_multiple_grantees_per_dcl_statement', 'dbt')()) }}
{% endmacro %}
{% macro default__support_multiple_grantees_per_dcl_statement() %}
  {{ return(true) }}
{% endmacro %}

{% macro get_grant_sql(relation, privilege, grantees) %}
  {{ return(adapter.dispatch('get_grant_sql', 'dbt')(relation, privilege, grantees)) }}
{% endmacro %}
{% macro default__get_grant_sql(relation, privilege, grantees) %}
  {{ return(statements.grant(relation, privilege, grantees)) }}
{% endmacro %}

{% macro get_revoke_sql(relation, privilege, grantees) %}
  {{ return(adapter.dispatch('get_revoke_sql', 'dbt')(relation, privilege, grantees)) }}
{% endmacro %}
{% macro default__get_revoke_sql(relation, privilege, grantees) %}
  {{ return(statements.revoke(relation, privilege, grantees)) }}
{% endmacro %}

{% macro get_show_grant_sql(relation) %}
  {{ return(adapter.dispatch('get_show_grant_sql', 'dbt')(relation)) }}
{% endmacro %}
{% macro default__get_show_grant_sql(relation) %}
  {{ return(statements.show_grants(relation)) }}
{% endmacro %}

{% macro persist_docs(relation, model, for_relation=true, for_columns=true) %}
  {{ return(adapter.dispatch('persist_docs', 'dbt')(relation, model, for_relation, for_columns)) }}
{% endmacro %}
{% macro default__persist_docs(relation, model, for_relation=true, for_columns=true) %}
  {% if for_relation and config.persist_relation_docs() and model.description %}
    {% do run_statements([alter_relation_comment(relation, model.description)]) %}
  {% endif %}
  {% if for_columns and config.persist_column_docs() and model.columns %}
    {% set names = adapter.get_columns_in_relation(relation) | map(attribute='name') | list %}
    {% do run_statements([alter_column_comment(relation, validate_doc_columns(relation, model.columns, names))]) %}
  {% endif %}
  {{ return('') }}
{% endmacro %}

{% macro validate_doc_columns(relation, column_dict, existing_column_names) %}
  {{ return(statements.documented(relation, column_dict, existing_column_names)) }}
{% endmacro %}

{% macro alter_relation_comment(relation, relation_comment) %}
  {{ return(adapter.dispatch('alter_relation_comment', 'dbt')(relation, relation_comment)) }}
{% endmacro %}
{% macro default__alter_relation_comment(relation, relation_comment) %}
  {{ return(statements.comment_on_relation(relation, relation_comment)) }}
{% endmacro %}

{% macro alter_column_comment(relation, column_dict) %}
  {{ return(adapter.dispatch('alter_column_comment', 'dbt')(relation, column_dict)) }}
{% endmacro %}
{% macro default__alter_column_comment(relation, column_dict) %}
  {{ return(statements.comment_on_columns(relation, column_dict)) }}
{% endmacro %}

{% macro optimize(relation) %}
  {{ return(adapter.dispatch('optimize', 'dbt')(relation)) }}
{% endmacro %}
{% macro default__optimize(relation) %}
  {{ return(run_statements(statements.optimize(relation))) }}
{% endmacro %}
