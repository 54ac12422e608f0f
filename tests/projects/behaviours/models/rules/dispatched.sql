select '{{ toolkit.flavour() }}' as root_default, '{{ toolkit.texture() }}' as package_adapter
