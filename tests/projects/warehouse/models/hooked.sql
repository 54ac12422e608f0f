{{ config(
  materialized='table',
  pre_hook=[
    before_begin("create table if not exists {{ this.schema }}.hook_log (step integer, what text)"),
    "{{ '' }}",
    "insert into {{ this.schema }}.hook_log select count(*), 'before' from {{ this.schema }}.hook_log",
  ],
  post_hook=[
    after_commit("insert into {{ this.schema }}.hook_log select count(*), 'committed' from {{ this.schema }}.hook_log"),
    "insert into {{ this.schema }}.hook_log select count(*), 'after {{ this.name }}' from {{ this.schema }}.hook_log",
  ],
) }}
select id, flag from {{ ref('inferred') }}
