// Leads from the console's bare address, or a bookmark of an earlier session, to the same page in the
// present one. Unlike a cookie, localStorage is kept from the host's other ports.
const { home } = localStorage;
if (home && (await fetch(home, { method: "HEAD" })).ok) {
  location.replace(home + location.pathname.replace(/^\/(s\/\w+\/|login$)?/, "") + location.search);
}
