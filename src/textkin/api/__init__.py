"""The public verbs: tables in, tables out. Each is imported when it is first used."""
