import { bench } from 'vitest'
import { count } from './words.mjs'

const text = [...Array(2000).keys()].join(' ')
bench('count', () => count(text))
