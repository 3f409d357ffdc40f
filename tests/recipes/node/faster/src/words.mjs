export const count = (text) => new Set(text.split(' ')).size
