"""Reading a seed's file: its layout, its column types and its rows. Nothing here touches a warehouse."""
