def adapt() -> None:
    pass
