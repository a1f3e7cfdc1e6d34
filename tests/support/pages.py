"""Reads what a person would notice on a page in a real browser."""

BROKEN_WORDS = """part => {
  const broken = [], walker = document.createTreeWalker(document.querySelector(part ?? "body"), NodeFilter.SHOW_TEXT)
  while (walker.nextNode()) {
    if (walker.currentNode.parentElement.closest('script, style, svg')) continue
    for (const word of walker.currentNode.data.matchAll(/[A-Za-z]{2,20}/g)) {
      const range = document.createRange()
      range.setStart(walker.currentNode, word.index)
      range.setEnd(walker.currentNode, word.index + word[0].length)
      if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(word[0])
    }
  }
  return broken
}"""
DEAD_LINKS = """() => [...document.querySelectorAll('a[href^="#"]')].map(a => a.getAttribute('href').slice(1))
  .filter(id => document.querySelectorAll(`[id="${CSS.escape(id)}"]`).length != 1)"""


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
