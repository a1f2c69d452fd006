import { Masker } from '../secrets/mask.ts';

/** In a binary file anything shorter would match by chance, and masking it would damage a checkpoint. */
const SHORTEST_IN_BINARY = 8;

/** Masks an output file. One with a NUL byte near its start is binary, and keeps its length. */
export async function* maskedOutput(chunks: AsyncIterable<Buffer>, needles: Buffer[]): AsyncIterable<Buffer> {
  let masker: Masker | undefined;
  for await (const chunk of chunks) {
    masker ??= chunk.includes(0)
      ? new Masker(
          needles.filter(({ length }) => length >= SHORTEST_IN_BINARY),
          { keepLength: true },
        )
      : new Masker(needles);
    yield masker.write(chunk);
  }
  if (masker) yield masker.flush();
}
