"""What the name of a column says about its cells."""

import re


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


NAMES = _set("name nom nombre nome naam nazwa название наименование 名称 名前 이름")
TITLES = NAMES | _set(
    "title question subject headline heading query summary titel frage betreff bezeichnung titre sujet "
    "título titulo titolo pregunta pergunta asunto domanda заголовок вопрос 标题 问题 タイトル 質問 제목 질문"
)
MESSAGES = _set("body message comment review feedback tweet post nachricht kommentar mensaje comentario")
BODIES = MESSAGES | _set(
    "description desc text content abstract sentence passage paragraph document details beschreibung texte "
    "texto testo tekst descripción descripcion descrição descrizione текст описание "
    "描述 内容 文本 説明 本文 설명"
)
IDS = _set("id ids uid uuid guid key sku nr qid docid pid pairid")
LABELS = _set("label duplicate score similarity relatedness relevance relevant gold match rating grade")
FACTS = _set(
    "price cost amount url link uri image file filename path date time timestamp created updated year "
    "license licence copyright language lang locale tag tags category kind type status level channel "
    "parent rank count email phone country brand manufacturer has is"
)
_PEOPLE = _set("author user username customer first last owner agent assignee holder")
NOT_TEXTS = IDS | LABELS | FACTS | _PEOPLE
_OTHERS = _set("column item topic corpus doc product job ticket pair answer notes group keep of input")
_KNOWN = TITLES | BODIES | NOT_TEXTS | _OTHERS


def words(name: str) -> list[str]:
    """The words of a name such as `productName`, `_id` or `question1`."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).casefold())


def is_known(name: str) -> bool:
    """Whether a cell reads as a familiar column name, and so not as data."""
    parts = words(name)
    return bool(parts) and not re.search(r"\d\d|[,;|\t?!]", name) and all(part in _KNOWN for part in parts)


def is_id(name: str) -> bool:
    parts = words(name)
    return bool(parts) and (parts[-1] in IDS or parts[0] == "id")
