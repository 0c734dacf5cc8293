"""The continuous-space phrase translation model of Gao et al. (2013)."""

from textkin.models.model import Model
from textkin.recipes.recipe import Given, Recipe
from textkin.training.choices import Setting
from textkin.training.reranking.phrase_model import TranslationData, train_phrase_model

_SETTINGS = {
    "topics": Setting(100, "LDA topics, and so the units of each layer.", least=2, most=1000),
    "passes": Setting(30, "Passes of LDA over the corpus.", least=1),
    "pairs": Setting(100_000, "The most sentence pairs to take from the corpus, at random.", least=1),
    "words": Setting(100_000, "The most words in the joint vocabulary.", least=2),
    "pretrain": Setting(0, "Epochs of matching the corpus's sentences to their translations, after LDA."),
    "smoothing": Setting(
        None, "What the softmax multiplies scores by. By default, from their spread.", kind=float
    ),
    "weight": Setting(
        None,
        "The phrase score's weight beside the decoder's. By default, from their spreads.",
        most=1e6,
        kind=float,
    ),
    "gain": Setting("sentence", "Whose expected metric the network maximises.", ("sentence", "corpus")),
    "optimiser": Setting("lbfgs", "How to train it.", ("lbfgs", "sgd")),
    "rate": Setting(0.1, "The learning rate of sgd, and the length of its longest step.", most=100),
    "epochs": Setting(50, "The most epochs. With lbfgs, an epoch is one step."),
    "patience": Setting(5, "Stop after this many epochs with no held-out gain.", least=1),
    "force": Setting(False, "Read the phrase score even if held-out sentences do not favour it."),
    "seed": Setting(0, "The seed of LDA and of the batches."),
}


def _cptm(data: TranslationData, given: Given) -> Model:
    return train_phrase_model(data, given.settings)


RECIPES = [
    Recipe(
        "cptm",
        "Phrase vectors from bilingual topics, trained for expected BLEU; their products are one more signal.",
        "Gao et al. 2013",
        {"rerank": _cptm},
        _SETTINGS,
    )
]
