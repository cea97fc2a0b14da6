from pathlib import Path

import pytest

from pipeline.errors import UsageError
from pipeline.labels import read_labels

CLEAN = "video,label,subject,start_s\np1/é.mp4,sit down,001,1.5\nb.mp4,NA,01,62\n"


def read(text, encoding="utf-8"):
    Path("labels.csv").write_bytes(text.encode(encoding))
    return [label[:-1] for label in read_labels("labels.csv")]


def test_ids_and_labels_stay_text():
    assert read(CLEAN) == [
        ("p1/é.mp4", "sit down", "001", None, 1.5, None, None, None),
        ("b.mp4", "NA", "01", None, 62, None, None, None),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "sep=,\nWard 3 labels\n\n" + CLEAN,
        CLEAN.replace("\n", ",,\n,,,,\n"),
        CLEAN.replace("video,label,subject,start_s", '"Video", "LABEL",Subject,Start (s)'),
        CLEAN.replace("start_s", "start_s,notes,gender,other_end").replace(
            "62", '62,"slow,\nshaky"'
        ),
        CLEAN.replace("p1/", ".\\p1\\").replace("é", "e\u0301").replace("sit ", "sit\u00a0"),
        CLEAN.replace("62", "0:01:02").replace("1.5", "1.5 s"),
        CLEAN + "# checked twice\nvideo,label,subject,start_s",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text):
    assert read(text) == read(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("file,class\na.mp4,x", "needs a header"),
        ("video,label\n", "no rows"),
        ("video,label,label\na,x,y", "two columns"),
        ("video,label\na.mp4,\n", "line 2: the label is blank"),
        ("video,label\na.mp4,sit, then stand\n", "line 2: more cells"),
        ('video,label\na.mp4,"sit\nb.mp4,stand\nc.mp4,sit', "quote"),
        ("video,label\na,Walk\nb,walk", "'Walk' on line 2 but 'walk' on line 3"),
        ("video,label,subject\na,x,s1\nb,x,S1", "subject is 's1'"),
        ("video,label,subject\na,x,s1\nb,x,", "line 3: subject is blank"),
        ("video,label,Subject ID\na,x,s1", "meant as 'subject'"),
        ("video,label,patient\na,x,s1", "meant as 'subject'"),
        ("video,label,start,end\na,x,1,2", "meant as 'start_s'"),
        ("video,label,Start time (s)\na,x,1", "meant as 'start_s'"),
        ("video,label,participantID\na,x,1", "meant as 'subject'"),
        ("video,label,subjcet\na,x,1", "meant as 'subject'"),
        ("video,label,split\na,x,dev", "not train, val or test"),
        ("video,label,start_s,end_s\na,x,5,2", "not after"),
        ("video,label,start_s\na,x,nan", "not a time"),
        ("video;label;start_s\na;x;1,250", "two ways"),
        ("video,label,start_s,end_s\na,x,,5", "both start_s and end_s"),
        ("video,label\na,walk\nb,walk.", "'walk' on line 2 but 'walk.'"),
        ("video,label\na,walk\x00", "control character"),
        ("video,label,track\na,x,1.5", "whole number"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(text, message):
    with pytest.raises(UsageError, match=message):
        read(text)


@pytest.mark.parametrize("time", ["1,250.5", "1.250,5", "1\u00a0250,5", "20:50.5"])
def test_thousands_and_minutes_are_read_where_they_are_clear(time):
    assert read(f"n;video;label;start_s\n#1;a;x;{time}")[0][4] == 1250.5


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named(encoding):
    with pytest.raises(UsageError, match="CSV UTF-8"):
        read(CLEAN, encoding)
