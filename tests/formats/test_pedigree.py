import pytest

from seal_py.core.errors import InputError
from seal_py.formats.pedigree import Person, pedigree_text, read_pedigree

TRIO = {
    "kid": Person("kid", "f", "pa", "ma", "male"),
    "pa": Person("pa", "f", sex="male"),
    "ma": Person("ma", "f", sex="female"),
}
PED = "f kid pa ma 1 2\nf pa 0 0 1 1\nf ma 0 0 2 1\n"


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "x.ped").write_bytes(text.encode(encoding))
    return read_pedigree(str(tmp_path / "x.ped"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        PED,
        pedigree_text(TRIO),
        "# a trio\n\n" + PED.replace(" ", "  ").replace("\n", "\r\n"),
        "f\tkid\tpa ma\t1\nf pa . . M\nf ma NA NA Female\n",
        "#FID IID PAT MAT SEX PHENO\n" + PED,
        "Our trio;;;;\nSample;Sex;Mother;Father;Family\nkid;male;ma;pa;f\npa;m;;;f\n;;;;\nma;F;;;f",
    ],
)
def test_any_way_to_type_a_pedigree_gives_the_same(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == TRIO


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("f a b 0 1\nf b c 0 1\nf c a 0 1\n", "x.ped has a loop"),
        ("f a a 0 1\n", "a would be their own ancestor"),
        (PED.replace("pa ma", "ma pa"), "ma is the father of kid, but is female"),
        ("f kid x x 1\n", "x is the mother of kid, but is male"),
        (PED + "g kid 0 0 1\n", "line 4: kid is listed twice"),
        ("kid pa ma\n", "line 1: a PED's columns are"),
        ("# nothing\n", "lists nobody"),
    ],
)
def test_a_pedigree_that_cannot_be_true_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
