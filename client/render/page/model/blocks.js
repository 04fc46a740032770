// The blocks of data that client/render/html/html_page.c embeds in the page: JSON, gzipped, in base64.

/**
 * @param {string} name
 * @returns {Promise<any>} the caller knows the block's type
 */
export function loadBlock(name) {
  const text = atob(document.getElementById(`block-${name}`)?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}
