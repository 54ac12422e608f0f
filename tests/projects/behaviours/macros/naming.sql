{% macro generate_schema_name(custom_schema_name, node) %}
    {{ target.schema }}{{ '_' ~ custom_schema_name if custom_schema_name }}
{% endmacro %}

{% macro generate_alias_name(custom_alias_name=none, node=none) %}
    {% if 'slow' in node.config.tags and node.resource_type == 'model' %}slow_{{ node.name }}
    {% else %}{{ dbt.generate_alias_name(custom_alias_name, node) }}{% endif %}
{% endmacro %}
