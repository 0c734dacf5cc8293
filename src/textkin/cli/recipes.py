def recipes() -> None:
    pass
