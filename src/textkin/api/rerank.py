def rerank() -> None:
    pass
