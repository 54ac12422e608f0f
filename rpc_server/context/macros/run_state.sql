{# What kind of run this is. A node's own config has the last word over the command line. #}

{% macro should_full_refresh() %}
    {% set own = config.get('full_refresh') %}
    {{ return(flags.FULL_REFRESH if own is none else own) }}
{% endmacro %}

{% macro should_store_failures() %}
    {% set own = config.get('store_failures') %}
    {{ return(flags.STORE_FAILURES if own is none else own) }}
{% endmacro %}

{# The warehouse is asked last, so that no other kind of model needs a connection to compile. #}
{% macro is_incremental() %}
    {% if not execute or config.get('materialized') != 'incremental' or should_full_refresh() %}
        {{ return(false) }}
    {% endif %}
    {% set existing = adapter.get_relation(this.database, this.schema, this.identifier) %}
    {{ return(existing is not none and existing.type == 'table') }}
{% endmacro %}

{% macro set_sql_header(config) -%}
    {{ config.set('sql_header', caller()) }}
{%- endmacro %}

{% macro noop_statement(name=none, message=none, code=none, rows_affected=none, res=none) -%}
    {%- do caller() -%}
    {%- if name is not none %}{% do store_raw_result(name, message, code, rows_affected, res) %}{% endif -%}
{%- endmacro %}
