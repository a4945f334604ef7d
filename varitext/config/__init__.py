"""Every option, as plain data. Flags, recipes, keywords and the manifest derive from these classes."""
