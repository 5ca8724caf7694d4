const TONES: Record<string, string> = { '+': 'merged', '-': 'bad' };

export const Diff = ({ text }: { text: string }) => (
  <pre>
    {text.split('\n').map((row, at) => (
      <span key={at} className={`line ${TONES[row.charAt(0)] ?? ''}`}>
        {row}
      </span>
    ))}
  </pre>
);
