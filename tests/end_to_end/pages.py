"""What a reader would see wrong with a page, on the screen or on paper."""
import re
import subprocess

# Text that leaves its own box, one that clips it, or the page; and text that lies over other text.
FLAWS = """(() => {
  const flaws = [], boxes = [], walker = document.createTreeWalker(document.body, 4);
  const holds = (outer, inner) => inner.left > outer.left - 2 && inner.right < outer.right + 2 &&
    inner.top > outer.top - 3 && inner.bottom < outer.bottom + 3;
  const width = document.documentElement.clientWidth;
  while (walker.nextNode()) {
    const node = walker.currentNode, parent = node.parentElement, range = new Range();
    if (!node.data.trim() || !parent.checkVisibility()) continue;
    range.selectNode(node);
    for (const box of range.getClientRects()) {
      let isCut = box.left < -1 || box.right > width + 1;
      for (let up = parent; up !== document.body; up = up.parentElement) {
        const bounds = getComputedStyle(up).overflow !== "visible" || up.matches("td, th, section");
        isCut ||= bounds && !holds(up.getBoundingClientRect(), box);
      }
      if (isCut) flaws.push(`cut: ${node.data}`);
      const other = boxes.find(([each, old]) => each !== node &&
        Math.min(box.right, old.right) - Math.max(box.left, old.left) > 3 &&
        Math.min(box.bottom, old.bottom) - Math.max(box.top, old.top) > 6);
      if (other) flaws.push(`overlap: ${node.data} and ${other[0].data}`);
      boxes.push([node, box]);
    }
  }
  for (const each of document.querySelectorAll("canvas, img, button, select")) {
    if (each.getBoundingClientRect().right > width + 1) flaws.push(`too wide: ${each.tagName}`);
  }
  return flaws;
})()"""

CHARTS = """[...document.querySelectorAll("canvas")].map(canvas => Chart.getChart(canvas))
  .filter(chart => chart?.canvas.checkVisibility()).map(chart => ({
    y: chart.options.scales.y.title.text, labels: chart.data.labels,
    caption: chart.canvas.closest("figure")?.querySelector("figcaption")?.textContent,
    series: chart.data.datasets.map(({label, data, borderColor, stars}) => (
      {label, colour: borderColor, stars, values: data.map(each => each?.x === undefined ? each
                                                                   : each.y)}))}))"""


def flaws_at(page, width, height):
    page.setViewportSize({"width": width, "height": height})
    page.waitForTimeout(200)
    return page.evaluate(FLAWS)


def poppler(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def check_report(page, path):
    """On a laptop and on A4, where each sheet has its own captions' pictures."""
    assert flaws_at(page, 1280, 800) == []
    page.emulateMedia({"media": "print"})
    assert flaws_at(page, 680, 1000) == []
    page.emulateMedia({"media": None})
    page.setViewportSize({"width": 1366, "height": 768})
    page.pdf({"path": str(path), "preferCSSPageSize": True})
    assert "(A4)" in poppler("pdfinfo", path)
    captions = page.evaluate("[...document.querySelectorAll('figure:has(img, canvas) figcaption')]"
                             ".map(each => each.textContent)")
    images = re.findall(r"^ *(\d+) +\d+ image", poppler("pdfimages", "-list", path), re.M)
    assert len(images) == page.evaluate("document.querySelectorAll('img, canvas').length")
    for number, text in enumerate(poppler("pdftotext", "-raw", path, "-").split("\f"), 1):
        on_sheet = {each for each in captions if "".join(each.split()) in "".join(text.split())}
        assert len(on_sheet) <= images.count(str(number))
