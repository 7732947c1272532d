// A drawing of hundreds of links is one stop for the Tab key, and the arrow keys move within it.

const WAYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function centre(link) {
  const { x, y, width, height } = link.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}

function nearest(links, from, [right, down]) {
  const [x, y] = centre(from);
  let best, least = Infinity;
  for (const link of links) {
    const [itsX, itsY] = centre(link);
    const ahead = (itsX - x) * right + (itsY - y) * down;
    const cost = ahead + 4 * Math.abs((itsX - x) * down + (itsY - y) * right);
    if (ahead > 4 && cost < least) [best, least] = [link, cost];
  }
  return best;
}

export function rove(drawing) {
  const links = [...drawing.querySelectorAll("a[href]")];
  const stop = links.includes(document.activeElement) ? document.activeElement : links[0];
  for (const link of links) link.tabIndex = link === stop ? 0 : -1;
  drawing.onkeydown = (event) => {
    const next = WAYS[event.key] && !event.altKey && nearest(links, event.target, WAYS[event.key]);
    if (next) event.preventDefault(), next.focus(), rove(drawing);
  };
}
