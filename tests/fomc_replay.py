"""A loopback stand-in for the Federal Reserve's sites.

It serves the real pages of ``raw/`` at their official paths. Pages that ``raw/`` lacks are made from the tidy
tables, in the layout of their year.
"""

import html
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pandas as pd

CALLED_THE_DAY_BEFORE = {"2008-01-22", "2008-10-08", "2020-03-03"}
WITHOUT_A_DECISION = {
    2003: "<h5>September 15 Meeting - 2003</h5><a href='/agenda.pdf'>Agenda</a>",
    2007: "<h5>August 16 Conference Call - 2007</h5><a href='/press/20070817b.htm'>Statement</a>",
    2020: "<h5>March 17-18 (cancelled) Meeting - 2020</h5>"
    "<h5>March 23 (notation vote) - 2020</h5><a href='/monetary20200323a.htm'>Statement</a>",
}
NO_DECISION = "The Federal Open Market Committee is watching the markets closely, and is ready to act. "
API_KEY = "0123456789abcdefghijklmnopqrstuv"
MADE_UP_REVISION = 0.1
"""How far the made vintages of unemployment lie below FRED's values, so that a test can tell them apart."""


def article(text, heading=""):
    lines = "".join(f"<p>{html.escape(line)}</p>" for line in text.split("\n"))
    return f"<meta charset='utf-8'><div id='article'>{heading}{lines}</div>"


def real_pages(raw):
    """Official path to served bytes."""
    pages = {"/monetarypolicy/fomccalendars.htm": next((raw / "pages/calendar").iterdir()).read_bytes()}
    pages["/-/media/project/frbstl/stlouisfed/files/excel/fomc_dissents_data.xlsx"] = (
        raw / "votes/FOMC_Dissents_Data.xlsx"
    ).read_bytes()
    for path in (raw / "pages/statements").iterdir():
        pages[f"/newsevents/pressreleases/monetary{path.stem}a.htm"] = path.read_text("utf-8").encode(
            "latin-1"
        )
    for path in (raw / "pages/beige_book").iterdir():
        text, name = path.read_text("utf-8"), path.stem.removesuffix("-full")
        digits = re.sub(r"\D", "", name)
        if name == "index-default":
            place = "/monetarypolicy/publications/beige-book-default.htm"
        elif name.startswith("index"):
            place = f"/monetarypolicy/beigebook{digits}.htm"
        elif digits < "2011":
            place = f"/fomc/beigebook/{digits[:4]}/{digits}/FullReport.htm"
        else:
            place = f"/monetarypolicy/{'beigebook/' * (digits < '2017')}{name}.htm"
        pages[place] = text.encode("latin-1" if "charset=iso-8859-1" in text else "utf-8")
    return pages


def made_pages(data):
    pages = dict.fromkeys(["/press/20070817b.htm", "/monetary20200323a.htm"], article(NO_DECISION * 5))
    meetings = pd.read_csv(data / "meetings.csv", parse_dates=["date"])
    texts = pd.read_csv(data / "statements.csv.gz", parse_dates=["date"]).set_index("date")["text"]
    for year, rows in meetings.groupby(meetings["date"].dt.year):
        panels = WITHOUT_A_DECISION.get(year, "")
        for day, scheduled in zip(rows["date"], rows["scheduled"], strict=True):
            link = f"/newsevents/pressreleases/monetary{day:%Y%m%d}a.htm".replace("20070628", "20070618")
            held = day - pd.Timedelta(days=int(f"{day:%Y-%m-%d}" in CALLED_THE_DAY_BEFORE))
            kind = "Meeting" if scheduled else "Conference Call" if year < 2020 else "(unscheduled) Meeting"
            panels += f"<h5>{held:%B} {held.day} {kind} - {year}</h5><p><a href='{link}'>Statement</a></p>"
            pages[link] = article(texts[day])
        pages[f"/monetarypolicy/fomchistorical{year}.htm"] = panels
    sections = pd.read_csv(data / "beige_book.csv.gz", parse_dates=["release_date"])
    releases = pd.read_csv(data / "beige_book_releases.csv", parse_dates=["release_date"])
    for day, url in zip(releases["release_date"], releases["html_url"], strict=True):
        link = f"/fomc/beigebook/{day:%Y/%Y%m%d}/default.htm" if pd.isna(url) else urlsplit(url).path
        index = f"/monetarypolicy/beigebook{day.year}.htm"
        pages.setdefault(index, f"<table><tr><th id='year'>{day.year}</th></tr>")
        pages[index] += f"<tr><td>{day:%B} {day.day}</td><td><a href='{link}'>HTML</a></td></tr>"
        book = sections[sections["release_date"] == day].set_index("section")["text"]
        whole = book.pop("summary")
        for city, text in book.items():
            text = f"Federal Reserve Bank of {city}\n{text}"
            if link.endswith("-summary.htm"):
                pages[link.replace("summary", re.sub(r"\W+", "-", city.lower()))] = article(text)
            else:
                whole += f"\n{text}"
        pages[link.replace("default.htm", "FullReport.htm")] = article(whole)
    return {place: page.encode() for place, page in pages.items()}


class Replay:
    """``pages`` can be edited, ``asked`` lists the requests, and ``trouble(path)`` may return a reply."""

    def __init__(self, data, pages):
        self.raw, self.pages, self.asked, self.trouble = data / "raw", dict(pages), [], lambda path: None

    def reply(self, target):
        self.asked.append(target)
        path, query = urlsplit(target).path, dict(parse_qsl(urlsplit(target).query))
        if trouble := self.trouble(target):
            return trouble
        if path == "/graph/fredgraph.csv":
            return 200, {}, (self.raw / f"fred/{query['id']}.csv").read_bytes()
        if path == "/graph/alfredgraph.csv":
            return 200, {}, self.vintage(query["id"], pd.Timestamp(query["vintage_date"]), query["cosd"])
        if path == "/fred/series/observations":
            return self.api(query)
        return (200, {}, self.pages[path]) if path in self.pages else (404, {}, b"")

    def api(self, query):
        if query.get("api_key") != API_KEY:
            return (
                400,
                {},
                json.dumps({"error_code": 400, "error_message": f"Not registered: {query}"}).encode(),
            )
        name, day = query["series_id"], query.get("realtime_start")
        table = (self.raw / f"fred/{name}.csv").read_bytes()
        table = self.vintage(name, pd.Timestamp(day), query["observation_start"]) if day else table
        rows = [line.split(",") for line in table.decode().split()[1:]]
        period = dict.fromkeys(["realtime_start", "realtime_end"], day or "2026-07-29")
        observations = [period | {"date": date, "value": value or "."} for date, value in rows]
        return (
            200,
            {},
            json.dumps(period | {"count": len(rows), "observations": observations, "echo": query}).encode(),
        )

    def vintage(self, name, day, start):
        values = pd.read_csv(self.raw / f"fred/{name}.csv", index_col=0)[name]
        values = values.loc[start : f"{day - pd.Timedelta(days=45):%Y-%m-%d}"]
        values = (values - MADE_UP_REVISION * (name == "UNRATE")).round(3)
        return values.rename(f"{name}_{day:%Y%m%d}").to_csv().encode()


@contextmanager
def serving(replay):
    """Yield the arguments that point every site of `build` at the replay."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = replay.reply(self.path)
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield {f"{site}_url": url for site in ("board", "fred", "fred_api", "alfred", "stlouis")} | {
                "pause": 0
            }
        finally:
            server.shutdown()
