/** The backends that answer any question. */
export const GENERAL_BACKENDS = ['codex', 'claude', 'gemini', 'opencode', 'copilot', 'cline'] as const;
export type GeneralBackend = (typeof GENERAL_BACKENDS)[number];

export const DEFAULT_BACKEND = 'codex';

/** `ocr` only reviews. */
export const BACKENDS = [...GENERAL_BACKENDS, 'ocr'] as const;
export type BackendName = (typeof BACKENDS)[number];
