select
    '{{ var("late") }}' as rendered,
    '{{ var("unset", "{{ not_rendered }}") }}' as fallback,
    '{{ var("region") }} {{ var.has_var("kit_only") }}' as region,
    '{{ env_var("BEHAVIOURS_UNSET", "none") }} {{ "1" | as_number }}' as environment
from {{ var('late_ref') }}
