{# Where Snowflake's SQL differs from the default macros', and the helpers that projects call by name. #}

{% macro snowflake__current_timestamp() -%}convert_timezone('UTC', current_timestamp()){%- endmacro %}

{% macro snowflake__current_timestamp_backcompat() %} current_timestamp::{{ type_timestamp() }} {% endmacro %}

{% macro snowflake__current_timestamp_in_utc_backcompat() %}
    convert_timezone('UTC', {{ dbt.snowflake__current_timestamp_backcompat() }})::{{ type_timestamp() }}
{% endmacro %}

{% macro snowflake__snapshot_get_time() -%}to_timestamp_ntz({{ current_timestamp() }}){%- endmacro %}

{% macro snowflake__snapshot_string_as_time(timestamp) -%}to_timestamp_ntz('{{ timestamp }}'){%- endmacro %}

{% macro snowflake__array_construct(inputs, data_type) -%}array_construct( {{ inputs | join(' , ') }} ){%- endmacro %}

{% macro snowflake__bool_or(expression) -%}boolor_agg({{ expression }}){%- endmacro %}

{% macro snowflake__escape_single_quotes(expression) -%}{{ expression | replace("'", "\\'") }}{%- endmacro %}

{% macro snowflake__right(string_text, length_expression) %}
    case when {{ length_expression }} = 0 then '' else right( {{ string_text }}, {{ length_expression }} ) end
{%- endmacro %}

{% macro snowflake__cast(field, type) %}
    {% set shape = type | lower in ('geography', 'geometry') -%}
    {{ 'to_%s(%s)' % (type | lower, field) if shape else 'cast(%s as %s)' % (field, type) }}
{% endmacro %}

{# `try_cast` takes only text, and gives neither a variant nor a shape. #}
{% macro snowflake__safe_cast(field, type) %}
    {% if type | lower in ('geography', 'geometry') %}try_to_{{ type | lower }}({{ field }})
    {% elif type | lower == 'variant' %}{{ dbt.cast(field, type) }}
    {% else %}try_cast({{ dbt.string_literal(field) if field is number else field }} as {{ type }})
    {% endif %}
{% endmacro %}

{% macro snowflake__list_schemas(database) %}
    {{ return(dbt.run_query('show terse schemas in database ' ~ database)) }}
{% endmacro %}

{% macro snowflake__check_schema_exists(information_schema, schema) %}
    {% set named = "upper(schema_name) = upper('" ~ dbt.escape_single_quotes(schema) ~ "')" %}
    {{ return(dbt.run_query('select count(*) from ' ~ information_schema ~ '.schemata where ' ~ named)) }}
{% endmacro %}

{% macro snowflake__rename_relation(from_relation, to_relation) %}
    {% do dbt.run_query('alter table ' ~ from_relation.render() ~ ' rename to ' ~ to_relation.render()) %}
{% endmacro %}

{% macro snowflake__alter_column_type(relation, column_name, new_column_type) %}
    {% set table = relation.get_ddl_prefix_for_alter() ~ ' table ' ~ relation.render() %}
    {% do dbt.run_query('alter %s alter %s set data type %s' % (table, adapter.quote(column_name), new_column_type)) %}
{% endmacro %}

{% macro snowflake_dml_explicit_transaction(dml) %}{{ return('begin;\n' ~ dml ~ ';\ncommit;') }}{% endmacro %}

{% macro get_current_query_tag() %}
    {{ return(dbt.run_query("show parameters like 'query_tag' in session")[0]['value']) }}
{% endmacro %}

{# A node's session has its `query_tag` already, and passes no tag on. These are here for projects to override. #}
{% macro set_query_tag() %}{{ return(adapter.dispatch('set_query_tag', 'dbt')()) }}{% endmacro %}

{% macro snowflake__set_query_tag() %}{{ return(none) }}{% endmacro %}

{% macro unset_query_tag(original_query_tag) %}
    {{ return(adapter.dispatch('unset_query_tag', 'dbt')(original_query_tag)) }}
{% endmacro %}

{% macro snowflake__unset_query_tag(original_query_tag) %}{% endmacro %}
