import { random } from './random.mjs'
import { count } from './src/words.mjs'

console.log(count(Array.from({ length: 1000 }, () => random(1000)).join(' ')))
