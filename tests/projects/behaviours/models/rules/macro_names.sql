select '{{ toolkit.greeting() }}' as through_package, '{{ who() }}' as bare, '{{ thread_id() }}' as shadowed
