"""A report as a PDF to carry to the rack."""

import io
from xml.sax.saxutils import escape

from reportlab.graphics.shapes import Drawing, Line, PolyLine, Rect, String
from reportlab.lib import colors
from reportlab.lib.pagesizes import A4, landscape
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BaseDocTemplate, Flowable, Paragraph, SimpleDocTemplate, Table, TableStyle

from spiderops.reports import _wording
from spiderops.reports._capacity import capacity_sections
from spiderops.slowdisks.sparklines import HEIGHT, WIDTH, Sparkline

_TEXT = ParagraphStyle("text", fontSize=9, leading=12)
_CELL = ParagraphStyle("cell", fontSize=8, leading=10)
_HEADING = ParagraphStyle("heading", fontName="Helvetica-Bold", fontSize=11, leading=14, spaceBefore=10, spaceAfter=3)
_TITLE = ParagraphStyle("title", _HEADING, fontSize=16, leading=22, spaceBefore=0)
_COLUMN_WIDTHS = (26, 98, 104, 106, 130, 86, 84, 140)
_MARGIN = 28


def render_pdf(content: _wording.Content) -> bytes:
    story: list[Flowable] = [_text(_wording.title(content), _TITLE), *map(_text, _wording.summary(content))]
    story.append(Table([[_bars(*chart) for chart in _wording.charts(content)]]))
    if parts := _wording.parts(content):
        story += [_text("Slow as a whole: do not replace their disks one by one", _HEADING), *map(_text, parts)]
    story += [_section(heading, rows) for heading, rows in _wording.sections(content)]
    if done := _wording.done(content):
        story += [_text("Replaced in the last week", _HEADING), *map(_text, done)]
    for heading, sentences in capacity_sections(content):
        story += [_text(heading, _HEADING), *map(_text, sentences)]

    def footer(canvas: Canvas, document: BaseDocTemplate) -> None:
        canvas.setFont("Helvetica", 7)
        simulated = "Simulated site. " if content["simulated"] else ""
        canvas.drawString(_MARGIN, 14, f"{simulated}Made at {content['time']}. Page {canvas.getPageNumber()}.")

    output = io.BytesIO()
    margins = dict.fromkeys(("leftMargin", "rightMargin", "topMargin", "bottomMargin"), _MARGIN)
    document = SimpleDocTemplate(output, pagesize=landscape(A4), title=_wording.title(content), **margins)  # type: ignore[arg-type]
    document.build(story, onFirstPage=footer, onLaterPages=footer)
    return output.getvalue()


def _text(text: str, style: ParagraphStyle = _TEXT) -> Paragraph:
    """Paragraphs read markup, and names come from devices."""
    return Paragraph(escape(text), style)


def _cell(lines: list[str]) -> Paragraph:
    first, *rest = [escape(line) for line in lines if line] or [""]
    return Paragraph("<br/>".join([f"<b>{first}</b>", *rest]), _CELL)


def _section(heading: str, rows: list[_wording.Row]) -> Table:
    cells: list[list[object]] = [[_text(heading, _HEADING)], [_text(name, _CELL) for name in _wording.COLUMNS]]
    cells += [[*map(_cell, row.before), _chart(row.chart), *map(_cell, row.after)] for row in rows]
    style = TableStyle()
    style.add("SPAN", (0, 0), (-1, 0))
    style.add("VALIGN", (0, 0), (-1, -1), "TOP")
    style.add("LINEBELOW", (0, 1), (-1, -1), 0.4, colors.lightgrey)
    return Table(cells, _COLUMN_WIDTHS, style=style, repeatRows=2, spaceBefore=8)


def _chart(chart: Sparkline | None) -> Drawing:
    drawing = Drawing(WIDTH, HEIGHT)
    if chart:
        drawing.add(Line(0, chart.peers, WIDTH, chart.peers, strokeColor=colors.grey, strokeDashArray=[2, 2]))
        for run in chart.runs:
            drawing.add(PolyLine([each for point in run for each in point], strokeColor=colors.HexColor("#d55e00")))
    return drawing


def _bars(title: str, bars: list[tuple[str, int]]) -> Drawing:
    drawing, most = Drawing(370, 110), max((count for _, count in bars), default=0) or 1
    drawing.add(String(0, 96, title, fontName="Helvetica-Bold", fontSize=9))
    for position, (label, count) in enumerate(bars):
        left, height = position * 28, 65 * count / most
        bar = Rect(left, 12, 24, height)
        bar.fillColor, bar.strokeColor = colors.HexColor("#0072b2"), None
        drawing.add(bar)
        for y, text in ((2, label), (15 + height, f"{count:,}")):
            drawing.add(String(left + 12, y, text, fontName="Helvetica", fontSize=7, textAnchor="middle"))
    return drawing
