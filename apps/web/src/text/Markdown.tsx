import { memo } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { Code } from "./Code";

export function isWebLink(address: string): boolean {
  return /^https?:\/\//i.test(address);
}

const COMPONENTS: Components = {
  a: ({ href = "", children }) =>
    isWebLink(href) ? (
      <a href={href} title={href} target="_blank" rel="noreferrer">
        {children}
      </a>
    ) : (
      <span>
        {children} ({href})
      </span>
    ),
  // Loading an image would tell its host whatever a model put in the address.
  img: ({ src, alt }) => <span>{`![${alt}](${src})`}</span>,
  input: ({ checked }) => <span>{checked ? "☑" : "☐"}</span>,
  h1: "h3",
  h2: "h3",
  table: ({ children }) => (
    <div className="table-frame" tabIndex={0}>
      <table className="table">{children}</table>
    </div>
  ),
  pre: ({ node }) => {
    const code = node?.children[0];
    if (code?.type !== "element") return null;
    const text = code.children.map((child) => (child.type === "text" ? child.value : "")).join("");
    return (
      <Code
        text={text.trimEnd()}
        language={/language-(\S+)/.exec(String(code.properties.className))?.[1]}
      />
    );
  },
};

/** Raw HTML stays text. Addresses arrive unchanged, and only web links become links. */
export const Markdown = memo(function Markdown({ text }: { text: string }) {
  return (
    <div className="markdown">
      <ReactMarkdown
        remarkPlugins={[remarkGfm]}
        components={COMPONENTS}
        urlTransform={(address) => address}
      >
        {text}
      </ReactMarkdown>
    </div>
  );
});
