{%- macro apply_to(transform) -%} {{ transform() }} {%- endmacro -%}

{%- macro quoted_region() -%} '{{ var("region") }}' {%- endmacro -%}
