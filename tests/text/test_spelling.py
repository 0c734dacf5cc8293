from textkin.text.spelling import corrections


def test_a_word_one_slip_away_becomes_the_likeliest_known_one():
    known = ["planet", "plants", "receive", "москва"]
    assert corrections(["planst", "recieve", "recive", "моска"], ["plants", *known]) == {
        "planst": "plants",
        "recieve": "receive",
        "recive": "receive",
        "моска": "москва",
    }
    assert corrections(["planst"], known) == {"planst": "planet"}


def test_short_words_codes_far_words_and_first_letters_are_left():
    assert corrections(["hatt", "iphone7", "tmtaoo", "zomato"], ["hat", "iphone", "tomato"]) == {}
