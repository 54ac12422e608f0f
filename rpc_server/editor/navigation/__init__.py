"""What a name in a project's file means, where it is defined and used, and what to show about it."""
