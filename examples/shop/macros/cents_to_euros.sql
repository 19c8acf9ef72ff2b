{% macro cents_to_euros(cents) -%}
    {{ return(adapter.dispatch('cents_to_euros', 'shop')(cents)) }}
{%- endmacro %}

{% macro default__cents_to_euros(cents) -%}
    cast(({{ cents }}) * 0.01 as decimal(18, 2))
{%- endmacro %}
