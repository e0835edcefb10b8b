// Makes `wanted` the children of `holder`. Few are moved, since each must then be laid out anew.
export function arrange(holder, wanted) {
  const focused = document.activeElement;
  const was = new Map([...holder.children].map((child, place) => [child, place]));
  const willBe = new Map(wanted.map((child, place) => [child, place]));
  for (const child of was.keys()) if (!willBe.has(child)) child.remove();
  let next = holder.firstElementChild;
  for (const [place, child] of wanted.entries()) {
    // Of the one that stands here and the one that should, the one with further to go moves.
    while (next && next !== child && child.parentNode && willBe.get(next) - place > was.get(child) - was.get(next)) {
      const leaving = next;
      next = next.nextElementSibling;
      leaving.remove();
    }
    if (next === child) next = child.nextElementSibling;
    else holder.insertBefore(child, next);
  }
  // A browser drops the focus of what is moved.
  if (document.activeElement !== focused && holder.contains(focused)) focused.focus({ preventScroll: true });
}
