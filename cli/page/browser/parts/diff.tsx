const TONES: Record<string, string> = { '+': 'merged', '-': 'bad' };

/** Such a character would have the browser draw a line in another order than a program reads it. */
const withVisibleControls = (row: string) =>
  row.replace(/\p{Bidi_Control}/gu, (control) => `<U+${control.charCodeAt(0).toString(16).toUpperCase()}>`);

export const Diff = ({ text }: { text: string }) => (
  <pre>
    {text.split('\n').map((row, at) => (
      <span key={at} className={`line ${TONES[row.charAt(0)] ?? ''}`}>
        {withVisibleControls(row)}
      </span>
    ))}
  </pre>
);
