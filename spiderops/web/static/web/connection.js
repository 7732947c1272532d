// A page that can no longer refresh must not go on looking current.
document.addEventListener("htmx:afterRequest", (event) => {
  document.getElementById("offline").hidden = event.detail.successful === true;
});
