import pytest

FILES = {
    "topics.csv": "id,title\nt1,Adding fractions\nt2,The water cycle\n",
    "items.csv": "id,title\nc1,Adding two fractions\nc2,The cycle of water\nc3,Irregular verbs\n",
    "links.csv": "query_id,item_id\nt1,c1\nt2,c2\n",
    "pairs.csv": "text1,text2,label\nred hat,a red hat,1\ngreen tea,the train,0\nold boat,new boat,0\n",
}


@pytest.fixture(autouse=True)
def untouched(tmp_path, monkeypatch):
    """Work in a folder of small files. The function given says whether it is still as it was."""
    for name, content in FILES.items():
        (tmp_path / name).write_text(content)
    monkeypatch.chdir(tmp_path)
    return lambda: {file.name: file.is_file() and file.read_text() for file in tmp_path.iterdir()} == FILES
