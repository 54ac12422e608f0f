select id from {{ ref('directory') }}
union all select id from {{ ref('directory', v=1) }}
union all select id from {{ ref('behaviours', 'directory', version=3) }}
