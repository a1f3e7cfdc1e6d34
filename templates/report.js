// The page is whole without this. It unfolds what a link points to, and copies a trial's address.
function reveal() {
  const target = document.getElementById(location.hash.slice(1))
  if (!target) return
  if (target.closest(".clean")) document.getElementById("failures").checked = false
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true
  const whole = target.closest(".trial") || target
  whole.scrollIntoView()
  target.scrollIntoView({ block: "nearest" })
}

async function copyAddress(link) {
  try {
    await navigator.clipboard.writeText(link.href)
  } catch {
    return // the browser's address bar has it too
  }
  link.textContent = "copied"
  setTimeout(() => (link.textContent = "link"), 1500)
}

addEventListener("hashchange", reveal)
addEventListener("click", event => {
  const link = event.target.closest("a[href^='#']")
  if (link?.matches(".address")) copyAddress(link)
  if (link?.hash === location.hash) setTimeout(reveal) // no hashchange will come
})
addEventListener("load", reveal)
