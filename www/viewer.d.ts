// What wasm-bindgen generates from web/src/shell. The bundler puts that in the place of `#viewer`.

declare module '#viewer' {
  export type InitInput = Response | BufferSource;

  export default function init(options: { module_or_path: Promise<InitInput> }): Promise<unknown>;

  export class Mounted {
    constructor(
      terminal: unknown,
      options: { socketUrl: string; token?: string; session?: string; owned: boolean },
      emit: (event: { type: string }) => void,
    );
    readonly active: boolean;
    free(): void;
  }
}
