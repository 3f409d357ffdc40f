import { random } from './random.mjs'
import { count } from './src/words.mjs'

const text = Array.from({ length: 10000 }, () => random(5000)).join(' ')
const start = performance.now()
count(text)
console.log(`METRIC ms=${performance.now() - start}`)
