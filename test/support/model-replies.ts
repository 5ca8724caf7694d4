/** What each provider's API answers when its model says `text`. */

export const anthropicSays = (text) => ({
  type: 'message',
  content: [{ type: 'text', text }],
  stop_reason: 'end_turn',
  usage: { input_tokens: 1, output_tokens: 1 },
});

export const openaiSays = (text) => ({
  created_at: 1,
  output: [{ type: 'message', role: 'assistant', id: 'm', content: [{ type: 'output_text', text, annotations: [] }] }],
});

export const googleSays = (text) => ({ candidates: [{ content: { parts: [{ text }] }, finishReason: 'STOP' }] });

export const bedrockSays = (text) => ({
  output: { message: { role: 'assistant', content: [{ text }] } },
  stopReason: 'end_turn',
  usage: { inputTokens: 1, outputTokens: 1, totalTokens: 2 },
});

/** An advisor that always gives this answer, and keeps its prompts. */
export function advisorSaying(answer) {
  const prompts = [];
  const ask = async ({ prompt, reader }) => {
    prompts.push(prompt);
    return reader.parse(answer);
  };
  return { name: 'scripted', prompts, ask };
}
