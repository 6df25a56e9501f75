import { renderToStaticMarkup } from "react-dom/server";
import { prerender } from "react-dom/static";
import { expect, test } from "vitest";
import { revealed } from "./format";
import { Markdown } from "./Markdown";

const html = (text: string) => renderToStaticMarkup(<Markdown text={text} />);

test("HTML stays text", () => {
  expect(html("<script>alert(1)</script>")).toContain("&lt;script&gt;alert(1)&lt;/script&gt;");
  expect(html("a <b onclick=x>b</b>")).not.toContain("<b ");
});

test.each(["javascript:alert(1)", "JaVaScRiPt:alert(1)", "data:text/html,x", "/v1/logout"])(
  "a link to %s is shown and cannot be followed",
  (address) => {
    expect(html(`[go](${address})`)).toContain(`go (${address})`);
    expect(html(`[go](${address})`)).not.toContain("<a");
  },
);

test("a web link opens apart and sends no referrer", () => {
  expect(html("[go](https://example.com)")).toContain('target="_blank" rel="noreferrer"');
});

test("an image is never loaded", () => {
  expect(html("![x](https://example.com/x.png)")).toContain("![x](https://example.com/x.png)");
});

test("fenced code is highlighted once the grammars have come", async () => {
  const { prelude } = await prerender(<Markdown text={"```python\ndef f(): pass\n```"} />);

  expect(await new Response(prelude).text()).toContain('<span class="hljs-keyword">def</span>');
});

test("characters that could disguise a command are spelt out", () => {
  expect(revealed("ls\u202e -l\rrm\r\n\tx")).toBe("ls‹U+202E› -l‹U+000D›rm\r\n\tx");
});
