import csv
import io
from contextlib import suppress
from datetime import time, timedelta
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import UsageError
from pipeline.labels import read_labels
from pipeline.labels.rows import as_labels
from pipeline.labels.sheets import MOST_BYTES, read_rows
from storage.catalogue import Entry

CLEAN = "video,label,subject,end_s,start_s\np1/é.mp4,sit down,001,70,1.5\nb.mp4,NA,01,70,62\n"


def read(text, encoding="utf-8"):
    Path("labels.csv").write_bytes(text.encode(encoding))
    return [label[:-1] for label in read_labels("labels.csv")]


def test_ids_and_labels_stay_text():
    assert read(CLEAN) == [
        ("p1/é.mp4", "sit down", "001", None, 1.5, 70, None, None),
        ("b.mp4", "NA", "01", None, 62, 70, None, None),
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
        CLEAN.replace(
            "video,label,subject,end_s,start_s", '"Video", "LABEL",Subject,END,Start (s)'
        ),
        CLEAN.replace("start_s", "start_s,notes,gender,other_end").replace(
            "62", '62,"slow,\nshaky"'
        ),
        CLEAN.replace("p1/", ".\\p1\\").replace("é", "e\u0301").replace("sit ", "sit\u00a0"),
        CLEAN.replace("62", "0:01:02").replace("1.5", "1.5 s"),
        CLEAN.replace(
            "video,label,subject,end_s,start_s", "File name,Activity,Patient ID,Stop,Start time (s)"
        ),
        CLEAN.replace(
            "video,label,subject,end_s,start_s", "video_path,class,participantID,to,begin"
        ),
        CLEAN.replace("62", "01:02").replace("1.5", "00:01.5"),
        CLEAN.replace("end_s", "duration").replace("70,1.5", "68.5,1.5").replace("70,", "8,"),
        CLEAN.replace(",", ";").replace("start_s", "start_s;notes, if any"),
        CLEAN + "# checked twice\nvideo,label,subject,end_s,start_s",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text):
    assert read(text) == read(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("name,kind\na.mp4,x", "needs a header"),
        ("file,class,action\na.mp4,x,y", "'class' and 'action', could be the label"),
        ("a.mp4 1\nb.mp4 1 3", "line 2: a video list"),
        ("video,label,end_s,start_s\na,x,9,1:30", "two ways"),
        ("video,label,end_s,start_s\na,x,9,-0:01.5", "not a time"),
        ("video,label\n", "no rows"),
        ("video,label,label\na,x,y", "two columns"),
        ("video,label\na.mp4,\n", "line 2: the label is blank"),
        ("video,label\na.mp4,sit, then stand\n", "line 2: more cells"),
        ('video,label\na.mp4,"sit\nb.mp4,stand\nc.mp4,sit', "quote"),
        ("video,label\na,Walk\nb,walk", "'Walk' on line 2 but 'walk' on line 3"),
        ("video,label,subject\na,x,s1\nb,x,S1", "subject is 's1'"),
        ("video,label,subject\na,x,s1\nb,x,", "line 3: subject is blank"),
        ("video,label,patient code\na,x,s1", "meant as 'subject'"),
        ("video,label,start_frame,end_frame\na,x,1,2", "meant as 'start_s'"),
        ("video,label,Start (ms)\na,x,1", "with times in seconds"),
        ("video,label,subjcet\na,x,1", "meant as 'subject'"),
        ("video,label,split\na,x,dev", "not train, val or test"),
        ("video,label,start_s,end_s\na,x,5,2", "not after"),
        ("video,label,end_s,start_s\na,x,9,nan", "not a time"),
        ("video;label;end_s;start_s\na;x;9;1,250", "two ways"),
        ("video,label,start_s,end_s\na,x,,5", "both start_s and end_s"),
        ("video,label\na,walk\nb,walk.", "'walk' on line 2 but 'walk.'"),
        ("video,label\na,walk\x00", "control character"),
        ("video,label,start\na,x,1", "both start_s and end_s"),
        ("video,label,track\na,x,1.5", "whole number"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(text, message):
    with pytest.raises(UsageError, match=message):
        read(text)


@pytest.mark.parametrize("time", ["1,250.5", "1.250,5", "1\u00a0250,5", "20:50.5"])
def test_thousands_and_minutes_are_read_where_they_are_clear(time):
    assert read(f"n;video;label;end;start_s\n#1;a;x;9999;{time}")[0][4] == 1250.5


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def parsed(data):
    return [label[:-1] for label in as_labels(read_rows(data))]


words = st.text("abé019,;\"' ü€", min_size=1).map(lambda text: " ".join(f"x{text}".split()))


@given(
    st.lists(st.tuples(words, words, st.integers(0, 9999)), min_size=1, max_size=5),
    st.sampled_from([",", ";", "\t", "xlsx"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["{s}.{t}", "{s},{t}", "{m:02}:{r:02}.{t}"]),
    st.lists(st.sampled_from([[], ["Ward 3, March"], ["", ""]]), max_size=3),
    st.permutations(range(4)),
)
def test_however_rows_are_saved_they_come_back(rows, form, encoding, end, clock, above, order):
    def written(tenths):
        return clock.format(s=tenths // 10, t=tenths % 10, m=tenths // 600, r=tenths // 10 % 60)

    table = [
        ["Video", "LABEL ", "start_s", "end"],
        *([v, f" {a}", written(t), 1000] for v, a, t in rows),
    ]
    table = above + [[row[n] for n in order] for row in table] + [[]]
    if form == "xlsx":
        data = workbook(table)
    else:
        csv.writer(text := io.StringIO(), delimiter=form, lineterminator=end).writerows(table)
        data = text.getvalue().encode(encoding)
    assert [(*each[:2], each[4]) for each in parsed(data)] == [(v, a, t / 10) for v, a, t in rows]


@given(
    st.binary(max_size=30), st.sampled_from([b"", b"video,label\n", b"PK\x03\x04", b"a.mp4 1\n"])
)
def test_any_bytes_give_labels_or_a_message(tail, head):
    with suppress(UsageError, csv.Error):
        assert parsed(head + tail)


def test_a_workbooks_numbers_and_times_read_as_they_show():
    starts = [time(0, 1, 2, 500_000), timedelta(hours=25), 1.5]
    rows = [
        ["video", "label", "subject", "start", "end"],
        *(["a.mp4", 3, 7.0, each, 1e6] for each in starts),
    ]
    assert [each[1:5] for each in parsed(workbook([["notes"]], rows))] == [
        ("3", "7", None, seconds) for seconds in (62.5, 90_000, 1.5)
    ]
    with pytest.raises(UsageError, match="'Sheet1', 'Sheet2'"):
        parsed(workbook(rows, rows))


def test_an_mmaction2_list_needs_no_header():
    assert [each[:2] for each in read("ward 3/a.mp4 0\r\n\r\nb.avi\t12\r\n")] == [
        ("ward 3/a.mp4", "0"),
        ("b.avi", "12"),
    ]


def test_a_file_that_is_or_unpacks_too_large_is_refused():
    with ZipFile("labels.xlsx", "w", ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("sheet", bytes(MOST_BYTES + 1))
    with Path("labels.csv").open("wb") as file:
        file.truncate(50 * MOST_BYTES)
    for name in ("labels.xlsx", "labels.csv"):
        with pytest.raises(UsageError, match="limit of 100 MB"):
            read_labels(name)


def from_paths(labels, *paths):
    Path("videos").mkdir(exist_ok=True)
    entries = [Entry(str(Path("videos").resolve()), path, 1, 0) for path in paths]
    return [label[:4] for label in read_labels(labels, entries)]


def test_folders_name_classes_and_sides():
    assert from_paths("videos", "walk/a.mp4", "b.mp4") == [("walk/a.mp4", "walk", None, None)]
    assert from_paths("videos", "Test/walk/a.mp4") == [("Test/walk/a.mp4", "walk", None, "test")]
    assert [each[1] for each in from_paths("videos", "rest/a.mp4", "training/b.mp4")] == [
        "rest",
        "training",
    ]
    with pytest.raises(UsageError, match="Give a pattern"):
        from_paths("videos", "ann/walk/a.mp4")
    with pytest.raises(UsageError, match=r"'Walk' on Walk/a\.mp4 but 'walk'"):
        from_paths("videos", "Walk/a.mp4", "walk/b.mp4")


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("{subject}_{label}_{take}", "day1/s1_sit_down_2.mp4"),
        ("{subject}_{label}_{take}.mp4", "s1_sit_down_2.MP4"),
        ("{subject}/{label}/*", "s1/sit_down/a.b.mov"),
    ],
)
def test_a_pattern_reads_names(pattern, path):
    assert from_paths(pattern, path, "other.mp4") == [(path, "sit_down", "s1", None)]
    with pytest.raises(UsageError, match=r"fits no video, such as 'other\.mp4'"):
        from_paths(pattern, "other.mp4")
